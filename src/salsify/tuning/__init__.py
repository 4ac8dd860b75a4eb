"""Running a workflow many times: resampling, tuning, workflow sets and bootstrap intervals."""
