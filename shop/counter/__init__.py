"""The counter: selling, receiving a delivery and taking stock, with a barcode scanner."""
