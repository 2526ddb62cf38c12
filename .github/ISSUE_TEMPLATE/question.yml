name: Question
description: Something that the manual does not answer.
labels: [question]
body:
  - type: textarea
    id: question
    attributes:
      label: Your question
      description: Say what you are trying to do, and what you have tried.
    validations:
      required: true
  - type: input
    id: page
    attributes:
      label: Where did you look?
      description: That is where the answer should go.
      placeholder: docs/configuration.md
  - type: input
    id: version
    attributes:
      label: The output of hydra version
