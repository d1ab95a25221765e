"""The assistant in conversation, wherever the person is: Telegram and the terminal each give it a `Place`.

`turns` answers a request. It runs on a `kept_session`, and `history` is what lasts between turns.
"""
