// On a page opened from a folder, a browser shows a notebook as text instead of saving it, and refuses to fetch it.
// It does load a script, so each notebook also lies beside its page as a script that calls saveChapter.
function saveChapter(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  link.download = name;
  link.click();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('.downloads a[href$=".ipynb"]');
  if (link && location.protocol === "file:") {
    event.preventDefault();
    document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
  }
});
