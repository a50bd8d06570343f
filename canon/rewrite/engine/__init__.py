"""What runs rules: pipelines, the pass manager with its worklist, and the report of a run."""
