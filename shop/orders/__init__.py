"""An order once it is placed: payment, fulfilment, refunds, disputes, holds and mail."""
