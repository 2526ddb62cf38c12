const { toSeconds } = require("../src/duration");

describe("toSeconds", () => {
  test("minutes", () => {
    expect(toSeconds("5m")).toBe(300);
  });

  test("hours", () => {
    expect(toSeconds("2h")).toBe(7200);
  });
});
