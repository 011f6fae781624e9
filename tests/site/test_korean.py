"""The interface in Korean: chosen by the browser or by the user, with our own notices."""

import re

from playwright.sync_api import expect


def expect_language(lab, tag, file_menu):
    expect(lab.page.get_by_role("menuitem", name=file_menu, exact=True)).to_be_visible()
    expect(lab.page.locator("html")).to_have_attribute("lang", tag)


def test_a_korean_browser_gets_korean_until_its_user_chooses(browse, host):
    with browse(host.url, locale="ko") as lab:
        lab.open()
        expect_language(lab, "ko-KR", "파일")
        # Jupyter's own pack has no word for this one.
        assert lab.downloaded_by(lambda: lab.menu("파일", "다운로드$")).stat().st_size
        lab.menu("파일", "사이트 파일 되살리기")
        expect(lab.notice("없어진 사이트 파일이 없습니다")).to_be_visible()
        expect(lab.page.get_by_text("없어진 사이트 파일이")).to_have_css("word-break", "keep-all")
        said = lab.run("""
            import os
            from borch_kernel.language import say
            print(os.environ["LANGUAGE"], say("Scalars in {folder}.", folder="{runs}"))
        """)
        assert said == "ko_KR {runs}의 스칼라입니다."
        lab.start("os._exit(3)")
        expect(lab.notice("커널이 죽었습니다: Python이 종료 코드 3번으로 끝났습니다.")).to_be_visible()

        lab.choose_language("설정", "언어", "영어 - English")
        expect_language(lab, "en", "File")
        lab.page.goto(f"{host.url}tree/index.html")
        expect_language(lab, "en", "File")


def test_an_english_visitor_loads_no_korean_and_can_choose_it_offline(browse, host):
    with browse(host.url, locale="en-GB") as lab:
        loaded = []
        lab.page.on("request", lambda request: loaded.append(request.url))
        lab.open("welcome.ipynb", app="notebooks")
        expect_language(lab, "en", "File")
        assert loaded and not [url for url in loaded if "translations" in url]
        assert lab.run("import os; print(os.environ['LANGUAGE'])") == "en"
        lab.wait_until_saved_offline()
        host.stop()
        lab.choose_language("Settings", "Language", "Korean (South Korea) - 한국어(대한민국)")
        expect_language(lab, "ko-KR", "파일")


def test_a_page_that_cannot_start_says_why_in_korean(browse, host):
    with browse(host.url, locale="ko-KR") as lab:
        lab.page.add_init_script("""
            const open = indexedDB.open.bind(indexedDB);
            indexedDB.open = (name, version) => open(name, name.startsWith("borch-notebook") ? 0 : version);
        """)
        lab.page.goto(f"{host.url}tree/index.html")
        expect(lab.page.locator("#borch-banner")).to_have_text(re.compile("^파일을 열지 못했습니다"))
        lab.page.add_init_script("delete WebAssembly.Suspending")
        lab.page.goto(f"{host.url}lab/index.html", wait_until="commit")
        expect(lab.page.locator("h1")).to_have_text("이 브라우저는 WebAssembly JSPI를 지원하지 않습니다")
        expect(lab.page.locator("html")).to_have_attribute("lang", "ko-KR")
