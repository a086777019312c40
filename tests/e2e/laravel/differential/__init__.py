"""Draws jobs and schedules, runs them under stock artisan and under our programs, and compares.

cases.py      what a case is, and how a seed becomes cases
jobs.py       draws jobs, which laravel_app/app/Drawn/Job.php acts out
schedules.py  draws events, which laravel_app/app/Drawn/Events.php defines; cron.py says when
sides.py      runs cases under either, and collects their effects
"""
