/** What a library must put on a `<style>` element for the Content-Security-Policy to allow it. */
export const styleNonce =
  document.querySelector<HTMLMetaElement>("meta[property=csp-nonce]")?.nonce ?? "";
