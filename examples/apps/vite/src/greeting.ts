export const greeting: string = "Hello from a sandbox";
export const colour: string = "#ffcc00";
