//! A PTX simulator with a race checker.
