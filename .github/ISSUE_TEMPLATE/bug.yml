name: Bug report
description: hydra crashed, hung, gave a wrong verdict or did not do what its manual says.
labels: [bug]
body:
  - type: markdown
    attributes:
      value: |
        Report a vulnerability privately, under this repository's Security tab.
        Logs and post-mortems hold your code and your prompts, so read them before you paste them.
  - type: textarea
    id: happened
    attributes:
      label: What happened, and what did you expect?
    validations:
      required: true
  - type: textarea
    id: steps
    attributes:
      label: The command and its output
      description: Include the exit code, and a public repository that shows it if you have one.
      render: shell
    validations:
      required: true
  - type: textarea
    id: machine
    attributes:
      label: Your machine
      description: The output of `hydra version` and `hydra doctor`. If it does not build, your system and `go version`.
      render: text
    validations:
      required: true
  - type: input
    id: model
    attributes:
      label: The model and its server
      placeholder: ollama/qwen3.5:9b on Ollama 0.24
  - type: textarea
    id: run
    attributes:
      label: The run
      description: The output of `hydra show RUN`, and the end of `runs/ID/worker.log` in `HYDRA_HOME`.
      render: text
