"""The scheduled training of the model."""

from celery import shared_task


@shared_task(ignore_result=True)
def refresh_recommendations() -> None:
    from social.recommendations import training  # Web processes have no use for SciPy.

    training.refresh_if_due()
