# From the workspace's folder:  prefect --no-prompt deploy --all --prefect-file <this file>
# See docs/workspace.md.
name: topolocate

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

definitions:
  deployment: &deployment
    entrypoint: topolocate.flows.pipeline.pipeline
    work_pool:
      name: local

deployments:
  - <<: *deployment
    name: pipeline
    description: Bring every result up to date.
    schedules:
      - interval: 3600

  # One for each step: it runs that step, and whatever stale work the step needs.
  # To redo a step that is cached, add:  --param 'force=["train"]'
  - {<<: *deployment, name: read, parameters: {until: read}}
  - {<<: *deployment, name: index, parameters: {until: index}}
  - {<<: *deployment, name: coordinates, parameters: {until: coordinates}}
  - {<<: *deployment, name: links, parameters: {until: links}}
  - {<<: *deployment, name: split, parameters: {until: split}}
  - {<<: *deployment, name: select, parameters: {until: select}}
  - {<<: *deployment, name: cells, parameters: {until: cells}}
  - {<<: *deployment, name: sample, parameters: {until: sample}}
  - {<<: *deployment, name: instances, parameters: {until: instances}}
  - {<<: *deployment, name: embed, parameters: {until: embed}}
  - {<<: *deployment, name: pool, parameters: {until: pool}}
  - {<<: *deployment, name: train, parameters: {until: train}}
  - {<<: *deployment, name: predict, parameters: {until: predict}}
  - {<<: *deployment, name: evaluate, parameters: {until: evaluate}}
  - {<<: *deployment, name: resolve, parameters: {until: resolve}}
  - {<<: *deployment, name: report, parameters: {until: report}}
