//! The ways in which a name is printed with a value, and how often each occurred.

use super::Form;

impl Form {
    pub(super) const ALL: [Form; 4] =
        [Form::Assigned, Form::Adjacent, Form::QualifiedAssigned, Form::QualifiedAdjacent];
}

/// Prints of one name, by form. Each count is exact up to 10,000, where counting stops.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Times(pub(super) [u64; Form::ALL.len()]);

impl Times {
    /// The form that the value was read from, if it was printed in that form just once.
    pub fn once(self) -> Option<Form> {
        let (form, times) = Form::ALL.into_iter().zip(self.0).find(|&(_, times)| times > 0)?;
        (times == 1).then_some(form)
    }

    /// The prints in `form`, and in every form that would be read in its place.
    pub fn rivals(self, form: Form) -> u64 {
        self.0[..=form as usize].iter().sum()
    }
}
