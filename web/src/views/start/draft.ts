const keyOf = (form: HTMLFormElement) => `hydra.draft.v1.${form.id}`;

export function saveDraft(form: HTMLFormElement) {
  const texts = [...new FormData(form)].filter(([, value]) => typeof value === "string" && value);
  sessionStorage.setItem(keyOf(form), JSON.stringify(texts));
}

export const dropDraft = (form: HTMLFormElement) => sessionStorage.removeItem(keyOf(form));

/** Puts back what was typed in this tab. No setting is restored out of sight. */
export function restoreDraft(form: HTMLFormElement | null) {
  if (!form) return;
  for (const [name, value] of JSON.parse(sessionStorage.getItem(keyOf(form)) ?? "[]") as [string, string][]) {
    const field = form.elements.namedItem(name);
    if (field instanceof HTMLElement && "value" in field) {
      field.value = value;
      field.closest("details")?.setAttribute("open", "");
    }
  }
}
