//! Fetches one URL for a model. Redirects are handed back, so that the caller can check each hop.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, anyhow, ensure};
use htmd::element_handler::Handlers;
use htmd::node::{Node, NodeType};
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};
use omg_core::text::among;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Client, Url};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Picture, is_binary, picture};

const LARGEST_BODY: usize = 5 << 20;
/// The Markdown converter recurses, so a deeper page is given as plain text.
const DEEPEST_MARKDOWN: usize = 128;
/// The parser's time grows with the square of the depth, and it cannot be interrupted.
const DEEPEST_HTML: usize = 5_000;
const UNSEEN_TAGS: [&str; 6] = ["script", "style", "noscript", "template", "svg", "iframe"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Markdown,
    Text,
    Html,
}

/// The answer to one request.
#[derive(Debug, PartialEq)]
pub enum Fetched {
    Redirect(Url),
    Text(String),
    Picture(Picture),
}

/// Where a request for `url` would go. Anything but HTTP and HTTPS is refused.
pub async fn addresses(url: &Url) -> Result<Vec<SocketAddr>> {
    ensure!(matches!(url.scheme(), "http" | "https"), "Only http and https URLs can be fetched, not {url}.");
    let (host, port) = url.host_str().zip(url.port_or_known_default()).context("The URL names no host.")?;
    let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
    Ok(found.map_err(|cause| anyhow!("Cannot resolve {host}: {cause}."))?.collect())
}

/// Whether an address is on this machine or its own networks rather than on the internet.
pub fn is_private(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => {
            let is_reserved = matches!(ip.octets(), [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _]);
            is_reserved || ip.is_loopback() || ip.is_private() || ip.is_link_local()
        }
        IpAddr::V6(ip) => match ip.segments() {
            // Mapped, compatible, NAT64 and 6to4 addresses hold an IPv4 one. `::` and `::1` fall in 0.0.0.0/8.
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
            | [0x64, 0xff9b, .., high, low]
            | [0x2002, high, low, ..] => {
                is_private(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            // Unique local, link-local, site-local and multicast.
            [first, ..] => first >= 0xfc00,
        },
    }
}

/// Makes one request with a client that does not follow redirects. `Format::Html` gives the page as it came.
pub async fn get(client: &Client, url: &Url, format: Format) -> Result<Fetched> {
    let failed = |cause: reqwest::Error| anyhow!("Cannot fetch {url}: {}.", anyhow!(cause).root_cause());
    let accept = match format {
        Format::Markdown => "text/markdown, text/html;q=0.9, */*;q=0.8",
        Format::Text => "text/plain, text/html;q=0.9, */*;q=0.8",
        Format::Html => "text/html, */*;q=0.8",
    };
    let mut response = client.get(url.clone()).header(ACCEPT, accept).send().await.map_err(failed)?;
    let header = |name| response.headers().get(name).map(|it| String::from_utf8_lossy(it.as_bytes()));
    let status = response.status();
    if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
        let next =
            url.join(&location).map_err(|cause| anyhow!("{url} redirects to an invalid URL: {cause}."))?;
        return Ok(Fetched::Redirect(next));
    }
    ensure!(status.is_success(), "{url} answered {status}.");
    let is_html = header(CONTENT_TYPE).is_some_and(|it| it.to_ascii_lowercase().contains("html"));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        let limit = LARGEST_BODY >> 20;
        ensure!(
            body.len() + chunk.len() <= LARGEST_BODY,
            "{url} is over {limit} MiB. Download it with a shell command."
        );
        body.extend_from_slice(&chunk);
    }
    tokio::task::spawn_blocking(move || present(&body, is_html, format)).await?
}

fn present(body: &[u8], is_html: bool, format: Format) -> Result<Fetched> {
    if let Some(picture) = picture(body.to_vec())? {
        return Ok(Fetched::Picture(picture));
    }
    ensure!(!is_binary(body), "The response is binary. Download it with a shell command.");
    let text = String::from_utf8_lossy(body);
    if !is_html || format == Format::Html {
        return Ok(Fetched::Text(text.into_owned()));
    }
    ensure!(!is_bottomless(&text), "The page is nested too deeply to convert. Fetch it as html.");
    let converter = converter();
    let tree = converter.html_to_tree(&text)?;
    let markdown = (format == Format::Markdown).then(|| converter.convert(&tree).ok()).flatten();
    Ok(Fetched::Text(markdown.unwrap_or_else(|| plain_text(tree.root()))))
}

fn converter() -> HtmlToMarkdown {
    let options = Options {
        nesting_depth_limit: NestingDepthLimit::Error(DEEPEST_MARKDOWN),
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let image = |handlers: &dyn Handlers, image: &Element| {
        let is_embedded = image.node.attr("src").is_some_and(|it| it.starts_with("data:"));
        if is_embedded { None } else { handlers.fallback(image) }
    };
    HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(UNSEEN_TAGS.into())
        .add_handler(vec!["img"], image)
        .build()
}

/// Estimates the depth from the tags that are open at once, apart from those that need no closing.
fn is_bottomless(html: &str) -> bool {
    const NEED_NO_CLOSING: &str = "a area br circle col dd dt hr img input li line link meta option p path \
                                   rect source td th tr use wbr";
    let mut open = HashMap::<String, usize>::new();
    let mut depth = 0;
    html.split('<').skip(1).any(|tag| {
        let unsigned = tag.strip_prefix('/').unwrap_or(tag);
        let name =
            unsigned.split(['>', '/', ' ', '\t', '\r', '\n']).next().unwrap_or_default().to_ascii_lowercase();
        let is_name =
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '-');
        if is_name && !among(&name, NEED_NO_CLOSING) {
            let count = open.entry(name).or_default();
            depth -= *count;
            *count = if tag.starts_with('/') { count.saturating_sub(1) } else { *count + 1 };
            depth += *count;
        }
        depth > DEEPEST_HTML
    })
}

/// The visible text, with a line for each block. It walks without recursion.
fn plain_text(root: Node) -> String {
    const BLOCKS: &str = "article aside blockquote br dd div dt figcaption footer h1 h2 h3 h4 h5 h6 header hr \
                          li main nav p pre section title tr";
    let mut text = String::new();
    // Each node is taken twice: to enter it, and to leave it.
    let mut pending = vec![(root, false, false)];
    while let Some((node, is_leaving, is_in_pre)) = pending.pop() {
        let tag = node.tag_name().unwrap_or_default();
        if among(tag, BLOCKS) {
            text.truncate(text.trim_end_matches(' ').len());
            text.extend((!text.ends_with('\n')).then_some('\n'));
        }
        if is_leaving {
            text.extend(matches!(tag, "td" | "th").then_some(' '));
            pending.extend(node.next_sibling().map(|it| (it, false, is_in_pre)));
            continue;
        }
        if let Some(content) = node.text().filter(|_| matches!(node.node_type(), NodeType::Text)) {
            for c in content.chars() {
                if is_in_pre || !c.is_whitespace() {
                    text.push(c);
                } else if !text.ends_with(char::is_whitespace) {
                    text.push(' ');
                }
            }
        }
        let child = node.first_child().filter(|_| !UNSEEN_TAGS.contains(&tag));
        let child = child.map(|it| (it, false, is_in_pre || tag == "pre"));
        pending.push((node, true, is_in_pre));
        pending.extend(child);
    }
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[test]
    fn private_addresses_are_told_from_their_neighbours() {
        let private = "127.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 :: ::1 fd00::1 \
                       fe80::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:c0a8:1::";
        let public = "172.32.0.1 100.128.0.1 203.0.113.1 ::ffff:203.0.113.1 2001:db8::1";
        private.split(' ').for_each(|ip| assert!(is_private(ip.parse().unwrap()), "{ip}"));
        public.split(' ').for_each(|ip| assert!(!is_private(ip.parse().unwrap()), "{ip}"));
    }

    /// Fetches from a loopback server that gives this response.
    async fn fetch(head: &str, body: &str, format: Format) -> String {
        #[expect(deprecated, reason = "a client needs a TLS provider even for plain HTTP")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = Url::parse(&format!("http://{}/a/b", listener.local_addr().unwrap())).unwrap();
        assert_eq!(addresses(&url).await.unwrap(), [listener.local_addr().unwrap()]);
        let response = format!("HTTP/1.1 {head}\r\n\r\n{body}");
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await?;
            let _ = stream.read(&mut [0; 4096]).await?;
            stream.write_all(response.as_bytes()).await
        });
        let client =
            Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        match get(&client, &url, format).await {
            Ok(Fetched::Text(text)) => text,
            Ok(Fetched::Redirect(to)) => format!("to {}", to.path()),
            Ok(Fetched::Picture(picture)) => picture.mime.into(),
            Err(error) => error.to_string().replace(url.as_str(), "URL"),
        }
    }

    const HTML: &str = "200 OK\r\nContent-Type: text/HTML; charset=utf-8";

    #[tokio::test]
    async fn pages_are_converted() {
        let page = "<style>p{}</style><h1>A</h1><script>x()</script><p>b\n <b>c</b><img src='data:x'><pre>d\n e</pre>";
        assert_eq!(fetch(HTML, page, Format::Markdown).await, "# A\n\nb **c**\n\n```\nd\n e\n```");
        assert_eq!(fetch(HTML, page, Format::Text).await, "A\nb c\nd\n e");
        assert_eq!(fetch(HTML, page, Format::Html).await, page);
        assert_eq!(fetch("200 OK", page, Format::Markdown).await, page);
    }

    #[tokio::test]
    async fn depth_overflows_nothing() {
        for depth in [DEEPEST_MARKDOWN - 2, 2_000] {
            assert_eq!(fetch(HTML, &("<div>".repeat(depth) + "deep"), Format::Markdown).await, "deep");
        }
        assert!(fetch(HTML, &"<div></b>".repeat(200_000), Format::Markdown).await.contains("too deeply"));
        assert_eq!(fetch(HTML, &"<div></div><br>".repeat(6_000), Format::Text).await, "");
    }

    #[tokio::test]
    async fn other_answers() {
        let fetch = async |head, body: &str| fetch(head, body, Format::Markdown).await;
        assert_eq!(fetch("302 Found\r\nLocation: ../c", "").await, "to /c");
        assert_eq!(fetch("404 Not Found", "").await, "URL answered 404 Not Found.");
        assert_eq!(fetch("200 OK", "%PDF-1.7").await, "application/pdf");
        assert!(fetch("200 OK", "a\0b").await.contains("binary"));
        assert!(fetch("200 OK", &"a".repeat(LARGEST_BODY + 1)).await.contains("over 5 MiB"));
        assert!(addresses(&Url::parse("file:///a").unwrap()).await.is_err());
    }
}
