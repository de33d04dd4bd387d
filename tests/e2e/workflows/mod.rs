//! From figures to fixes: findings, gates and many ranks.

mod advice;
mod defaults;
mod findings;
mod gate;
mod hostile;
mod manual;
mod omissions;
mod page;
mod ranks;
mod sources;
mod support;
