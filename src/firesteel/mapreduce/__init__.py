"""Hadoop streaming: a mapper and a reducer that are programs, around the engine's own sort."""
