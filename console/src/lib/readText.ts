/** Unlike `File.text()`, this follows a byte-order mark: PowerShell's `>` writes UTF-16. */
export async function readText(file: File): Promise<string> {
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsText(file);
  });
  if (typeof reader.result !== "string" || reader.result.includes("\ufffd")) {
    throw new Error("That file cannot be read as UTF-8 text.");
  }
  // A text field would do this later, which then looks like an edit.
  return reader.result.replace(/\r\n?/g, "\n");
}
