title: vibrolab
author: The vibrolab developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, course, src, tests, "**.ipynb_checkpoints"]

execute:
  execute_notebooks: force
  timeout: 1200  # seconds per cell; some take 300 s on a slow machine with parallel notebooks
  stderr_output: remove-warn

latex:
  use_jupyterbook_latex: false  # it would disable parallel execution of the notebooks

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

# The Binder button is hidden while url is empty.
# The publishing workflow overrides it with VIBROLAB_REPOSITORY and VIBROLAB_BRANCH.
repository:
  url: ""
  branch: main

sphinx:
  recursive_update: true
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon, sphinx.ext.viewcode, vibrolab.publishing.installer]
  config:
    autodoc_typehints: none
    autodoc_inherit_docstrings: false
    autodoc_default_options:
      members: true
      exclude-members: set_fit_request, set_score_request, set_split_request
    add_module_names: false
    napoleon_use_ivar: true
    toc_object_entries_show_parents: hide
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_execution_show_tb: true
    nb_execution_raise_on_error: true
    html_context:
      default_mode: auto
    html_theme_options:
      navbar_persistent: []
      logo:
        text: vibrolab
