name: Feature request
description: Something that you need hydra to do.
labels: [enhancement]
body:
  - type: textarea
    id: problem
    attributes:
      label: What are you trying to do?
      description: Describe a real case, and where hydra stops you.
    validations:
      required: true
  - type: textarea
    id: proposal
    attributes:
      label: What would you like to type, and to see?
  - type: textarea
    id: today
    attributes:
      label: What do you do instead today?
