format: jb-book
root: book/index
parts:
  - caption: Reading vibration
    chapters:
      - file: book/01-sounds
      - file: book/02-spectra
      - file: book/03-features
  - caption: Five papers
    chapters:
      - file: book/04-vmd
      - file: book/05-degradation
      - file: book/06-feature-pool
      - file: book/07-miv-emd
      - file: book/08-npd
      - file: book/09-crnpe
  - caption: Beyond the papers
    chapters:
      - file: book/10-is-99-real
      - file: book/11-unseen-bearing
  - caption: In the field
    chapters:
      - file: book/12-your-machine
      - file: book/13-measuring
      - file: book/14-rotors
      - file: book/15-gears
      - file: book/16-when-to-stop
      - file: book/17-casebook
  - caption: Labs
    chapters:
      - file: docs/teaching
      - glob: book/labs/*
      - file: book/project
  - caption: Reference
    chapters:
      - file: book/glossary
      - file: book/bibliography
      - file: docs/commands
      - file: data/README
      - file: docs/results
      - file: docs/performance
      - file: docs/installing
      - file: docs/explorers
      - file: docs/architecture
      - file: docs/api
