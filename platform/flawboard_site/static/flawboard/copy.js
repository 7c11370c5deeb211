// A button with data-copy="ID" copies that element's text. Browsers offer navigator.clipboard only over https, which a
// site on a factory's network may not have.
for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(document.getElementById(button.dataset.copy));
    const report = document.querySelector(`[data-copied="${button.dataset.copy}"]`);
    report.textContent = document.execCommand("copy") ? "Copied." : "It is selected. Copy it with your keyboard.";
  });
}
