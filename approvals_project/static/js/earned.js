// Copies a suggestion's YAML. Browsers offer the clipboard only over HTTPS, so elsewhere the text is selected instead.
for (const button of document.querySelectorAll(".suggestions [data-copy]")) {
  const text = button.previousElementSibling;
  const status = button.nextElementSibling;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      status.textContent = "Copied.";
    } catch {
      getSelection().selectAllChildren(text);
      status.textContent = "Selected. Copy it from here.";
    }
  });
}
