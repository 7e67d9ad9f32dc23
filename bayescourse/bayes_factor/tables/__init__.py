"""Tables of counts. Start reading at ``independence``."""
