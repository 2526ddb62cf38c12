import { api } from "../api/client";
import { store } from "./state";

export async function refreshPreviews() {
  const previews = await api.previews();
  if (previews.join() !== store.getState().previews?.join()) store.setState({ previews });
}
