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

/// Fails if the ids include both an integer such as `2` and the same with a fraction of zeros, such as `2.0`.
pub(super) fn refuse_float_twins(exchange: &Exchange, homes: &Homes) -> Result<(), Error> {
    let suspects = exchange.each(&homes.hosted, |home| {
        let IdList::Texts(texts) = &home.ids else { return Ok::<_, Error>(Vec::new()) };
        let floats = (0..texts.len()).map(|position| texts.get(position)).filter_map(|id| {
            let stem = id.strip_suffix('0')?.trim_end_matches('0').strip_suffix('.')?;
            let bare = SIDES.iter().find_map(|side| stem.strip_prefix(side)).unwrap_or(stem);
            parse_integer(bare.as_bytes()).map(|_| (stem, id))
        });
        // A twin is either here or, if it sorts before this home's first id, in an earlier home.
        let (elsewhere, mut here): (Vec<_>, Vec<_>) = floats.partition(|(stem, _)| *stem < texts.get(0));
        here.retain(|(stem, _)| home.ids.find(stem).is_some());
        Ok(elsewhere
            .into_iter()
            .chain(here.first().copied())
            .map(|(stem, id)| (stem.to_owned(), id.to_owned()))
            .collect())
    })?;
    let suspects = exchange.all_gather(suspects)?.concat();
    let twins =
        homes.hosted.iter().map(|home| suspects.iter().find(|(stem, _)| home.ids.find(stem).is_some()).cloned());
    exchange.all_reduce(twins, Option::or)?.map_or(Ok(()), |(stem, id)| Err(Error::IntegerAndFloat(stem, id)))
}
