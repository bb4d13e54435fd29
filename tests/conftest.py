import signal

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for name in ("SIGHUP", "SIGQUIT"):  # and so it is with these, by the shell or by nohup
    if hasattr(signal, name):
        signal.signal(getattr(signal, name), signal.SIG_DFL)
