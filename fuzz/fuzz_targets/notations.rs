//! No text in another notation makes its reader panic or hang, a mistake lies in the text, and a simpler form reads back.
#![no_main]

use affine_ls::internals::Notation;
use affine_ls::internals::expression::Expression;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for notation in Notation::ALL {
        match Expression::read(notation, text) {
            Ok(expression) => {
                let simpler = expression.simplified(false);
                assert!(simpler.iter().all(|text| Expression::read(notation, text).is_ok()), "{simpler:?}");
            }
            Err(mistake) => assert!(text.get(mistake.span.range()).is_some(), "{mistake:?}"),
        }
    }
});
