"""Large stores in little time: stored rows are copied, without the mail's bytes."""

from contextlib import closing

import sqlalchemy as sa

from spamfilter.store.database import Database
from spamfilter.store.schema import messages, vectors

PAGE = 50_000


def grow(url, size):
    """Copy a store's first messages and their vectors, unlabelled, until it holds `size`."""
    with closing(Database(url, lock_timeout=60)) as database:
        while True:
            with database.transaction(write=True) as connection:
                last = connection.scalar(sa.select(sa.func.max(messages.c.id)))
                if last >= size:
                    break
                most = min(size - last, PAGE)
                new_id = messages.c.id + last
                changed = {"id": new_id, "identity": sa.cast(new_id, sa.Text)}
                changed |= {"label": sa.null(), "label_source": sa.null()}
                _copy(connection, messages, changed, messages.c.id <= most)
                changed = {"message_id": vectors.c.message_id + last}
                _copy(connection, vectors, changed, vectors.c.message_id <= most)
        if not database.file:
            with database.connect() as connection:
                connection.execute(sa.select(sa.func.setval("messages_id_seq", last)))
                connection.exec_driver_sql("VACUUM ANALYZE")


def _copy(connection, table, changed, condition):
    rows = sa.select(*(changed.get(column.name, column) for column in table.c)).where(condition)
    connection.execute(table.insert().from_select(table.c.keys(), rows))
