import { store, type State } from "./state";

const key = "hydra.theme.v1";

function apply(theme: State["theme"]) {
  document.documentElement.dataset.theme = theme;
  store.setState({ theme });
}

/** The system's theme holds until the user has chosen one. */
export function restoreTheme() {
  const system = matchMedia("(prefers-color-scheme: light)");
  const settle = () =>
    apply((localStorage.getItem(key) ?? (system.matches ? "light" : "dark")) === "light" ? "light" : "dark");
  system.addEventListener("change", settle);
  settle();
}

export function toggleTheme() {
  const theme = store.getState().theme === "dark" ? "light" : "dark";
  localStorage.setItem(key, theme);
  apply(theme);
}
