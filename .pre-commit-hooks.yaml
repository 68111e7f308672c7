- id: affine-ls-check
  name: affine-ls check
  description: Report errors in affine maps and loop schedules.
  entry: affine-ls check
  language: rust
  files: \.(affine|mlir)$
  require_serial: true

- id: affine-ls-fmt
  name: affine-ls fmt
  description: Format .affine files.
  entry: affine-ls fmt
  language: rust
  files: \.affine$
  require_serial: true
