//! From figures to fixes: findings, gates and many ranks.

mod findings;
