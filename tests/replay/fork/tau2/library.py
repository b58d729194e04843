import os
import socket
import subprocess
import threading
from typing import ClassVar

import litellm
from pydantic import BaseModel

from tau2.environment.db import DB
from tau2.environment.environment import Environment
from tau2.environment.toolkit import ToolKitBase, ToolType, is_tool
from tau2.registry import registry


class Book(BaseModel):
    borrower: str | None = None
    fee: int | float = 0


class LibraryDB(DB):
    books: dict[str, Book]


class LibraryTools(ToolKitBase):
    call_log: ClassVar[list[str]] = []

    @is_tool(ToolType.READ)
    def get_book(self, book_id):
        print("Text on standard output.")
        return self.db.books[book_id]

    @is_tool(ToolType.WRITE)
    def lend_book(self, book_id, borrower):
        self.db.books[book_id].borrower = borrower
        return "Lent."

    @is_tool(ToolType.WRITE)
    def lend_from_copy(self, book_id, borrower):
        {**self.db.books}[book_id].borrower = borrower
        return "Lent."

    @is_tool(ToolType.WRITE)
    def set_fee(self, book_id, fee):
        self.db.books[book_id].fee = fee
        return "Set."

    @is_tool(ToolType.WRITE)
    def remove_book(self, book_id):
        del self.db.books[book_id]
        return "Removed."

    @is_tool(ToolType.READ)
    def count_calls(self):
        self.call_log.append("call")
        return str(len(self.call_log))

    @is_tool(ToolType.READ)
    def misbehave(self, action, port=0):
        {
            "hang": lambda: 9**9**9**9,
            "exit": lambda: os._exit(7),
            "model": lambda: litellm.completion(model="any"),
            "connect": lambda: socket.create_connection(("127.0.0.1", port)),
            "spawn": lambda: subprocess.run(["true"]),
        }[action]()
        return "Done."

    def is_available(self, book_id):
        return self.db.books[book_id].borrower is None


def build_environment(has_lock):
    tools = LibraryTools(LibraryDB(books={f"b{index}": Book() for index in range(30)}))
    tools.lock = threading.Lock() if has_lock else None
    return Environment("library", "", tools)


registry.register_domain(lambda: build_environment(has_lock=False), "library")
registry.register_domain(lambda: build_environment(has_lock=True), "unpicklable_library")
