"""The scheduled training of the models."""

from celery import shared_task


@shared_task(ignore_result=True)
def refresh_recommendations() -> None:
    from social.recommendations import people_training, training  # Web processes need no SciPy.

    training.refresh_if_due()
    people_training.refresh_if_due()
