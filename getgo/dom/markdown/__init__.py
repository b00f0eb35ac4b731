"""An element as Markdown. Each module rewrites a copy of it into markup that Markdown can hold."""
