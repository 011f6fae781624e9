/** How the kernel describes itself, which Jupyter copies into a notebook's metadata. */

export const KERNEL_SPEC = { name: "python3", display_name: "Python 3", language: "python" };

export const LANGUAGE_INFO = {
  codemirror_mode: { name: "python", version: 3 },
  file_extension: ".py",
  mimetype: "text/x-python",
  name: "python",
  nbconvert_exporter: "python",
  pygments_lexer: "ipython3",
  version: "3.14",
};
