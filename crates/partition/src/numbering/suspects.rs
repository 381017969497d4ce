//! Refuses text ids that are signs of a faulty export.

use pregolya_exchange::Exchange;
use pregolya_graph::{Homes, IdList, parse_integer};
use pregolya_io::SIDES;

use crate::Error;

/// No format of text could hold such an id.
pub(super) fn refuse_zero_bytes(exchange: &Exchange, homes: &Homes) -> Result<(), Error> {
    let found = homes.hosted.iter().map(|home| match &home.ids {
        IdList::Texts(texts) if texts.parts().0.contains('\0') => {
            texts.iter().find(|id| id.contains('\0')).map(String::from)
        }
        _ => None,
    });
    exchange.all_reduce(found, Option::or)?.map_or(Ok(()), |id| Err(Error::ZeroInId(id)))
}

/// The integer that an id such as `2.0` or `1e+05` stands for, after any name of its side.
fn integer_spelled_by(id: &str) -> Option<String> {
    let bare = SIDES.iter().find_map(|side| id.strip_prefix(side)).unwrap_or(id);
    let integer = match bare.as_bytes() {
        [.., b'e' | b'E', b'+', _, _] => bare.parse::<f64>().ok()?.to_string(),
        _ => bare.strip_suffix('0')?.trim_end_matches('0').strip_suffix('.')?.into(),
    };
    parse_integer(integer.as_bytes()).map(|_| format!("{}{integer}", &id[..id.len() - bare.len()]))
}

/// Fails if the ids include both an integer and the same as a float.
pub(super) fn refuse_float_twins(exchange: &Exchange, homes: &Homes) -> Result<(), Error> {
    let suspects = exchange.each(&homes.hosted, |home| {
        let IdList::Texts(texts) = &home.ids else { return Ok::<_, Error>(Vec::new()) };
        let twins = texts.iter().filter_map(|id| Some((integer_spelled_by(id)?, id)));
        // A twin that sorts among this home's ids is here or nowhere.
        let is_ours = |(stem, _): &(String, &str)| (texts.get(0)..=texts.get(texts.len() - 1)).contains(&&**stem);
        let (here, elsewhere): (Vec<_>, Vec<_>) = twins.partition(is_ours);
        let found = here.into_iter().find(|(stem, _)| home.ids.find(stem).is_some());
        Ok(elsewhere.into_iter().chain(found).map(|(stem, id)| (stem, id.to_owned())).collect())
    })?;
    let suspects = exchange.all_gather(suspects)?.concat();
    let twins =
        homes.hosted.iter().map(|home| suspects.iter().find(|(stem, _)| home.ids.find(stem).is_some()).cloned());
    exchange.all_reduce(twins, Option::or)?.map_or(Ok(()), |(stem, id)| Err(Error::IntegerAndFloat(stem, id)))
}
