"""What courses do with pandas and regex. It runs in the kernel, on a site that has a copy of the table."""

import io

import matplotlib.pyplot as plt
import pandas as pd
import regex
import seaborn
import torch

houses = pd.read_csv("https://example.invalid/houses.csv", parse_dates=["sold"])
assert houses.groupby("도시")["price"].mean().to_dict() == {"부산": 2.0, "서울": 4.0}
features = pd.get_dummies(houses[["도시", "rooms"]].fillna({"rooms": 0}), dtype=float)
assert torch.tensor(features.to_numpy()).tolist() == [[2, 0, 1], [0, 1, 0], [3, 0, 1]]
assert str(houses.sold.dt.tz_localize("UTC").dt.tz_convert("Asia/Seoul")[0]) == "2024-01-02 09:00:00+09:00"
assert pd.DataFrame(torch.eye(2).numpy()).describe().loc["mean"].tolist() == [0.5, 0.5]
assert pd.read_json(io.StringIO(houses.to_json(date_format="iso"))).price.sum() == 10
assert "<table" in houses._repr_html_()
assert len(houses.plot(x="sold", y="price").lines) == 1
assert len(seaborn.heatmap(features, annot=True, ax=plt.figure().gca()).texts) == 9
plt.show()

assert regex.findall(r"\p{L}+|\p{N}+", "GPT2 한글") == ["GPT", "2", "한글"]
print("all agree")
