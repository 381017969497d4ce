//! A place in a bucket. Credentials come from the environment, as each cloud's own tools take them.

use std::any::Any;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path as Key;
use object_store::{
    GetOptions, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig, UpdateVersion,
};
use pregolya_exchange::Attachment;
use pregolya_graph::Mapped;
use rayon::prelude::*;
use tokio::runtime::{Builder, Runtime};

use super::{Draft, Storage};

/// S3 takes at most 10,000 parts, of at least 5 MiB.
const PART_BYTES: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_UNDER_WAY: usize = 4;
/// A lock is written again this often, and is taken over once it has stayed the same for three times as long.
const RENEWAL: Duration = Duration::from_secs(2);

fn wait<T>(request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
    static RUNTIME: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());
    RUNTIME.as_ref().map_err(io::Error::other)?.block_on(request).map_err(|error| match error {
        object_store::Error::NotFound { .. } => {
            io::Error::new(io::ErrorKind::NotFound, "there is no such object or bucket")
        }
        object_store::Error::AlreadyExists { .. } => io::ErrorKind::AlreadyExists.into(),
        object_store::Error::Precondition { .. } => {
            io::Error::new(io::ErrorKind::StaleNetworkFileHandle, "it has changed while it was being read")
        }
        other => io::Error::other(other),
    })
}

#[derive(Clone)]
pub(crate) struct Remote {
    store: Arc<dyn ObjectStore>,
    key: Key,
}

/// One version of an object.
pub(super) struct Version {
    remote: Remote,
    pub meta: ObjectMeta,
}

/// An object that is stored but not yet visible. It is discarded if it is dropped.
pub(crate) struct Staged(Option<Box<dyn MultipartUpload>>);

impl Remote {
    /// The place that a URL names, or nothing for a path.
    pub fn at(url: &Path) -> io::Result<Option<Self>> {
        let Some((scheme, rest)) = url.to_str().and_then(|url| url.split_once("://")) else { return Ok(None) };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let (scheme, retry) =
            (scheme.to_lowercase(), RetryConfig { retry_timeout: Duration::from_secs(60), ..RetryConfig::default() });
        let url = format!("{scheme}://{bucket}");
        let store: Arc<dyn ObjectStore> = match scheme.as_str() {
            "s3" | "s3a" => Arc::new(AmazonS3Builder::from_env().with_url(url).with_retry(retry).build()?),
            "gs" => Arc::new(GoogleCloudStorageBuilder::from_env().with_url(url).with_retry(retry).build()?),
            "az" | "abfs" | "abfss" => {
                Arc::new(MicrosoftAzureBuilder::from_env().with_url(url).with_retry(retry).build()?)
            }
            _ => return Err(io::Error::other("a URL must start with s3://, gs:// or az://; download this file first")),
        };
        Ok(Some(Self { store, key: Key::parse(key).map_err(io::Error::other)? }))
    }

    pub fn join(&self, name: &str) -> Self {
        Self { store: Arc::clone(&self.store), key: self.key.clone().join(name) }
    }

    pub(super) fn open(&self) -> io::Result<Version> {
        Ok(Version { remote: self.clone(), meta: wait(self.store.head(&self.key))? })
    }

    pub(super) fn is_bucket(&self) -> bool {
        self.key.as_ref().is_empty()
    }

    /// All objects below it, with their names from there on.
    pub(super) fn descendants(&self) -> io::Result<Vec<(String, ObjectMeta)>> {
        let found = wait(self.store.list(Some(&self.key)).try_collect::<Vec<_>>())?;
        let name = |meta: &ObjectMeta| Some(meta.location.prefix_match(&self.key)?.collect::<Key>().to_string());
        Ok(found.into_iter().filter_map(|meta| Some((name(&meta).filter(|name| !name.is_empty())?, meta))).collect())
    }

    /// Fails if nothing could be stored here.
    pub fn check(&self) -> io::Result<()> {
        wait(self.store.put_multipart(&self.key)).map(|upload| drop(Staged(Some(upload))))
    }

    pub fn stage(&self, draft: &mut Draft) -> io::Result<Staged> {
        let (len, mut staged) = (draft.file.metadata()?.len(), Staged(None));
        let (part_bytes, upload) =
            (PART_BYTES.max(len.div_ceil(MOST_PARTS)), staged.0.insert(wait(self.store.put_multipart(&self.key))?));
        draft.file.rewind()?;
        let parts = (0..len.div_ceil(part_bytes).max(1)).map(|_| {
            let mut part = Vec::new();
            let read = Read::by_ref(&mut draft.file).take(part_bytes).read_to_end(&mut part);
            read.map(|_| upload.put_part(part.into()))
                .map_err(|error| object_store::Error::Generic { store: "disk", source: error.into() })
        });
        wait(futures::stream::iter(parts).try_buffer_unordered(PARTS_UNDER_WAY).try_collect::<()>())?;
        Ok(staged)
    }

    pub fn put(&self, bytes: Vec<u8>, mode: PutMode) -> io::Result<UpdateVersion> {
        wait(self.store.put_opts(&self.key, bytes.into(), mode.into())).map(UpdateVersion::from)
    }
}

impl Staged {
    pub fn publish(mut self) -> io::Result<()> {
        self.0.as_mut().map_or(Ok(()), |upload| wait(upload.complete()).map(drop))?;
        self.0 = None;
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // Whatever made the upload fail has been reported, and the bucket's own rules remove what this cannot.
        let _ = self.0.as_mut().map(|upload| wait(upload.abort()));
    }
}

impl Attachment for Version {
    fn size(&self) -> u64 {
        self.meta.size
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let Remote { store, key } = &self.remote;
        buffer.par_chunks_mut(2 * PART_BYTES as usize).enumerate().try_for_each(|(index, mut part)| {
            let start = offset + index as u64 * 2 * PART_BYTES;
            let range = Some((start..start + part.len() as u64).into());
            let options = GetOptions { range, if_match: self.meta.e_tag.clone(), ..GetOptions::default() };
            wait(async {
                let mut chunks = store.get_opts(key, options).await?.into_stream();
                while let Some(chunk) = chunks.next().await.transpose()? {
                    part.split_off_mut(..chunk.len()).into_iter().for_each(|room| room.copy_from_slice(&chunk));
                }
                Ok(())
            })?;
            if part.is_empty() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
        })
    }
}

impl Storage for Remote {
    fn draft(&self) -> io::Result<Draft> {
        Draft::temporary()
    }

    fn create(&self, name: &str, draft: &mut Draft) -> io::Result<()> {
        // Only a single request can be made on the condition that the name is free. Large files have unique names.
        if draft.file.metadata()?.len() > PART_BYTES {
            return self.join(name).stage(draft)?.publish();
        }
        let mut bytes = Vec::new();
        draft.file.rewind()?;
        draft.file.read_to_end(&mut bytes)?;
        self.join(name).put(bytes, PutMode::Create).map(drop)
    }

    fn get(&self, name: &str) -> io::Result<Mapped> {
        let version = self.join(name).open()?;
        Mapped::filled(version.size() as usize, |bytes| version.read_exact_at(bytes, 0))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let found = wait(self.store.list_with_delimiter(Some(&self.key)))?;
        let keys = found.objects.iter().map(|object| &object.location).chain(&found.common_prefixes);
        Ok(keys.filter(|&key| *key != self.key).filter_map(Key::filename).map(String::from).collect())
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        wait(self.store.delete(&self.join(name).key))
    }

    fn lock(&self, name: &str) -> io::Result<Option<Box<dyn Any + Send + Sync>>> {
        let (folder, name, lock) = (self.clone(), name.to_owned(), self.join(name));
        let mut mode = PutMode::Create;
        if let Ok(held) = lock.open() {
            for _ in 0..6 {
                std::thread::sleep(RENEWAL / 2);
                if lock.open().is_ok_and(|now| now.meta.e_tag != held.meta.e_tag) {
                    return Ok(None);
                }
            }
            mode = lock.open().map_or(mode, |_| {
                PutMode::Update(UpdateVersion { e_tag: held.meta.e_tag, version: held.meta.version })
            });
        }
        // Each write is on the condition that the last was ours, so a holder that has been taken over stays out.
        let write = move |mode| lock.put(fastrand::u64(..).to_string().into(), mode);
        let mut version = match write(mode) {
            Err(error)
                if matches!(error.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::StaleNetworkFileHandle) =>
            {
                return Ok(None);
            }
            written => written?,
        };
        let (holding, released) = mpsc::channel::<()>();
        let renewing = std::thread::spawn(move || {
            while released.recv_timeout(RENEWAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                match write(PutMode::Update(version.clone())) {
                    Err(error) if error.kind() == io::ErrorKind::StaleNetworkFileHandle => return,
                    renewed => version = renewed.unwrap_or(version),
                }
            }
            // A lock that stays behind goes stale.
            let _ = folder.delete(&name);
        });
        Ok(Some(Box::new((holding, Joined(Some(renewing))))))
    }
}

struct Joined(Option<std::thread::JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.take().map(std::thread::JoinHandle::join);
    }
}
