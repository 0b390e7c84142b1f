//! The file tools on real folders, called through the real gate.
#![cfg(test)]

mod approvals;
mod boundary;
mod editing;
mod encodings;
mod fixture;
mod limits;
#[cfg(unix)]
mod links;
mod listing;
// Other systems' disks take two Unicode forms for one name.
#[cfg(target_os = "linux")]
mod lookalikes;
mod masking;
mod opening;
mod reading;
mod rules;
mod searching;
mod writing;
