"""From MediaWiki dumps to training instances: coordinates, places, links, select."""
