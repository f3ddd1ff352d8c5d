//! A cluster that outlives its objects: restores, moves, and other releases' data.

mod moving;
mod never_twice;
mod rebuilt_record;
mod stored;
mod takeover;
