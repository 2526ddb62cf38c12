import { colour, greeting } from "./greeting";

const heading: HTMLHeadingElement = document.createElement("h1");
heading.textContent = greeting;
document.body.append(heading);
document.body.style.background = colour;
