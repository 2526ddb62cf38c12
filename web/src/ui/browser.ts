/** Hands the user a file. A plain link cannot, since it would carry no token. */
export function saveFile(name: string, content: Blob) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Reports whether the text is on the clipboard. Plain HTTP has none beyond loopback, and the user then copies it. */
export async function copyText(what: string, text: string) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    prompt(what, text);
    return false;
  }
}
