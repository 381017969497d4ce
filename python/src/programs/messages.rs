//! How the numbers of a batch program travel and combine. In Python each is 64 bits; a maximum is a minimum of negations.

use bytemuck::Pod;
use pregolya::{BoundedSum, Combine, FloatSum, Min, Sum};

/// A sum that Python has scaled to be at most 1.
type Share = BoundedSum<2>;

pub trait Messages: Sync {
    type Signal: Pod + Send + Sync;
    type Message: Combine + Pod + Send + Sync;

    fn signal(bits: u64) -> Self::Signal;
    fn along(&self, signal: Self::Signal, weight: f64) -> Self::Message;
    /// Nothing, if it has passed its bound.
    fn bits(message: Self::Message) -> Option<u64>;
}

/// What an edge does to a float.
#[derive(Clone, Copy)]
pub enum Along {
    Nothing,
    Times,
    Plus,
    Minus,
}

impl Along {
    pub fn named(name: &str) -> Self {
        match name {
            "times" => Self::Times,
            "plus" => Self::Plus,
            "minus" => Self::Minus,
            _ => Self::Nothing,
        }
    }

    #[inline(always)]
    fn apply(self, signal: f64, weight: f64) -> f64 {
        match self {
            Self::Nothing => signal,
            Self::Times => signal * weight,
            Self::Plus => signal + weight,
            Self::Minus => signal - weight,
        }
    }
}

macro_rules! messages {
    ($($kind:ident: $signal:ty => $message:ty, $from_bits:expr, $along:expr, $to_bits:expr;)*) => {$(
        pub struct $kind(pub Along);

        impl Messages for $kind {
            type Signal = $signal;
            type Message = $message;

            #[inline(always)]
            fn signal(bits: u64) -> $signal {
                $from_bits(bits)
            }

            #[inline(always)]
            fn along(&self, signal: $signal, weight: f64) -> $message {
                $along(self.0, signal, weight)
            }

            #[inline(always)]
            fn bits(message: $message) -> Option<u64> {
                $to_bits(message)
            }
        }
    )*};
}

messages! {
    WholeSums: i64 => Sum<i64>, u64::cast_signed, |_, signal, _| Sum(signal), |Sum(sum): Sum<i64>| Some(sum as u64);
    WholeMins: i64 => Min<i64>, u64::cast_signed, |_, signal, _| Min(signal), |Min(least): Min<i64>| Some(least as u64);
    FloatSums: f64 => FloatSum, f64::from_bits, |along: Along, signal, weight| FloatSum::new(along.apply(signal, weight)),
        |sum: FloatSum| Some(sum.get().to_bits());
    FloatMins: f64 => Min<f64>, f64::from_bits, |along: Along, signal, weight| Min(along.apply(signal, weight)),
        |Min(least): Min<f64>| Some(least.to_bits());
    Shares: Share => Share, |bits| Share::new(f64::from_bits(bits)), |_, share, _| share, |sum: Share| sum.get().map(f64::to_bits);
    WeightedShares: f64 => Share, f64::from_bits, |_, signal: f64, weight: f64| Share::new(signal * weight),
        |sum: Share| sum.get().map(f64::to_bits);
}
