"""The networks of runs that releases up to 0.2.0 stored. No new run uses anything here.

Such a run's `settings.retired` holds the settings that it had and that are now gone.
"""
