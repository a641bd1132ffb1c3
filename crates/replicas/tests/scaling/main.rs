mod guard;
mod hpa;
mod published;
mod replay;
mod stories;
