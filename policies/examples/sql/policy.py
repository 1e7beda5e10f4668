"""Lets an agent read the listed tables of a PostgreSQL database, and do nothing else there.

To build it, copy this folder's files over those of `callward new read-only-sql --lang python`, and
`pip install sqlglot`. Give the agent a read-only database role too: this is a second line.
"""

from dataclasses import dataclass

import sqlglot
from callward_policy import Event, Verdict, policy
from sqlglot import exp
from sqlglot.dialects.postgres import Postgres
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import traverse_scope

WRITING = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock)
# PostgreSQL takes `(x).f` for `f(x)`, and `u.f` too where `u` names what a function in FROM returns.
HIDING_A_CALL = (exp.Dot, exp.Unnest, exp.Lateral)


@dataclass
class Config:
    tables: list[str]


def tables_read(query: exp.Query) -> set[str]:
    """The real tables. A name that a WITH defines is left out only where that WITH is in scope."""
    defined = set()
    for scope in traverse_scope(query):
        defined |= {id(table) for table in scope.tables if not table.db and table.name in scope.cte_sources}
    tables = [table for table in query.find_all(exp.Table) if id(table) not in defined]
    return {".".join(part.name for part in table.parts) for table in tables}


@policy("read-only-sql", phases=["tool_call"], config=Config, rules=["syntax", "writes", "function", "table", "reads"])
def evaluate(event: Event, config: Config) -> Verdict:
    try:
        statements = [each for each in sqlglot.parse(event.arguments["sql"], dialect=Postgres) if each]
    except sqlglot.errors.SqlglotError:
        return Verdict.deny("This SQL cannot be parsed.", rule="syntax")

    for statement in statements:
        if not isinstance(statement, exp.Query) or statement.find(*WRITING):
            return Verdict.deny("Only a plain SELECT may run.", rule="writes")
        query = normalize_identifiers(statement, dialect=Postgres)
        # A function that sqlglot does not know may write, or read any table or file.
        if function := query.find(exp.Anonymous):
            return Verdict.deny(f"The function `{function.name}` may not be called.", rule="function")
        if query.find(*HIDING_A_CALL) or any(not table.name for table in query.find_all(exp.Table)):
            return Verdict.deny("No function may stand in FROM, or after a dot.", rule="function")
        if others := tables_read(query) - set(config.tables):
            return Verdict.deny(f"These tables may not be read: {', '.join(sorted(others))}.", rule="table")
    return Verdict.allow(rule="reads")
