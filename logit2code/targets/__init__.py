"""Printers and template context, one package a language."""
