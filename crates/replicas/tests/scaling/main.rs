mod guard;
mod hpa;
mod replay;
mod stories;
