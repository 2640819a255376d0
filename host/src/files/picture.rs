//! Images and PDFs, in a size that providers accept.

use std::io::Cursor;

use anyhow::{Result, anyhow, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};

const LONGEST_SIDE: u32 = 2_000;
/// 5 MiB once it is in base64.
const LARGEST_IMAGE: usize = (5 << 20) / 4 * 3;
const LARGEST_PDF: usize = 10 << 20;
const MOST_DECODED_BYTES: u64 = 256 << 20;
const PDF_MAGIC: &[u8] = b"%PDF-";

/// An attachment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub mime: &'static str,
    pub bytes: Vec<u8>,
}

/// Recognises a PNG, JPEG, GIF, WebP or PDF by its content. An image that is too large is scaled down.
pub fn picture(bytes: Vec<u8>) -> Result<Option<Picture>> {
    if bytes.starts_with(PDF_MAGIC) {
        ensure!(
            bytes.len() <= LARGEST_PDF,
            "The PDF is over {} MiB. Extract its text or some pages.",
            LARGEST_PDF >> 20
        );
        return Ok(Some(Picture { mime: "application/pdf", bytes }));
    }
    let fitted = image_format(&bytes).map(|format| fit(bytes, format)).transpose();
    fitted.map_err(|cause| anyhow!("The image is damaged or too large to decode: {cause}"))
}

/// Whether a file that starts with `head` is one for [`picture`].
pub(super) fn is_picture(head: &[u8]) -> bool {
    head.starts_with(PDF_MAGIC) || image_format(head).is_some()
}

fn image_format(head: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    image::guess_format(head).ok().filter(|format| matches!(format, Png | Jpeg | Gif | WebP))
}

fn fit(bytes: Vec<u8>, format: ImageFormat) -> ImageResult<Picture> {
    // Small images are decoded too: a damaged one in the history would fail every later request.
    let mut image = decode(&bytes, format)?;
    let is_oversized = image.width().max(image.height()) > LONGEST_SIDE;
    if !is_oversized && bytes.len() <= LARGEST_IMAGE {
        return Ok(Picture { mime: format.to_mime_type(), bytes });
    }
    if is_oversized {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    let mut bytes = Vec::new();
    if format != ImageFormat::Jpeg {
        image.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= LARGEST_IMAGE {
            return Ok(Picture { mime: "image/png", bytes });
        }
    }
    loop {
        bytes.clear();
        image.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 80))?;
        if bytes.len() <= LARGEST_IMAGE {
            return Ok(Picture { mime: "image/jpeg", bytes });
        }
        image = image.thumbnail(image.width() * 3 / 4, image.height() * 3 / 4);
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<DynamicImage> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MOST_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    // Encoding anew drops the tag that says which way up a photo is.
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}
